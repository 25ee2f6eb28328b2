package memories

import (
	"io/fs"
	"os"
	"sync"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/fulltext"
)

// sketches holds a sketch of each passage in memory, at a sixth of the size of the vectors.
// It only grows: what was deleted shows when its vectors are read.
type sketches struct {
	sync.Mutex
	file   fs.FileInfo
	rows   []sketchRow // by serial
	spaces map[[2]string]int32
}

type sketchRow struct {
	sketch embedding.Sketch
	serial int64
	space  int32
}

func (s *sketches) clear() {
	s.Lock()
	defer s.Unlock()
	s.rows = nil
}

// current reads the rows that are new, and tells for each space whether it is within.
func (s *sketches) current(conn *sqlite.Conn, path string, within fulltext.Within) (rows []sketchRow, wanted []bool, err error) {
	s.Lock()
	defer s.Unlock()
	last := int64(0)
	if file, _ := os.Stat(path); len(s.rows) == 0 || !os.SameFile(file, s.file) {
		s.file, s.rows, s.spaces = file, nil, map[[2]string]int32{}
	} else {
		last = s.rows[len(s.rows)-1].serial
	}
	var vectors embedding.Packed
	err = database.Each(conn, "SELECT serial, namespace, owner, vectors FROM pantheon_vectors WHERE serial > ? ORDER BY serial", func(row *sqlite.Stmt) error {
		space := [2]string{row.ColumnText(1), row.ColumnText(2)}
		number, known := s.spaces[space]
		if !known {
			number = int32(len(s.spaces))
			s.spaces[space] = number
		}
		vectors = scanVectors(row, 3, vectors)
		for i := range vectors.Passages() {
			s.rows = append(s.rows, sketchRow{vectors.Sketch(i), row.ColumnInt64(0), number})
		}
		return nil
	}, last)
	wanted = make([]bool, len(s.spaces))
	for space, number := range s.spaces {
		wanted[number] = within.Holds(space[0], space[1])
	}
	return s.rows, wanted, err
}

// nearestFirst gives the serial of each wanted entry, by the distance of its closest sketch. It is a counting sort.
func nearestFirst(rows []sketchRow, wanted []bool, probe *embedding.Probe) []int64 {
	const passedOver = embedding.MaxDistance + 1
	distances := make([]uint16, len(rows))
	for i, first := 0, 0; i < len(rows); i++ {
		if distances[i] = passedOver; rows[i].serial != rows[first].serial {
			first = i
		}
		if wanted[rows[i].space] {
			distances[first] = min(distances[first], uint16(probe.Distance(&rows[i].sketch)))
		}
	}
	var places [passedOver + 1]int
	for _, distance := range distances {
		if distance < passedOver {
			places[distance+1]++
		}
	}
	for distance := range passedOver {
		places[distance+1] += places[distance]
	}
	serials := make([]int64, places[passedOver])
	for i, distance := range distances {
		if distance < passedOver {
			serials[places[distance]] = rows[i].serial
			places[distance]++
		}
	}
	return serials
}
