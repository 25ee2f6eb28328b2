package fulltext

import "math"

const (
	// reach is how many documents on either side are neighbours.
	reach = 2
	// echo is the chance that a neighbour in a conversation repeats a word, beyond that of any document.
	echo = 0.2
	// A term in more than this share of documents, such as a speaker's name, says nothing of cohesion.
	commonShare = 0.1
)

// nearest is the support of the closest document with the term; rows[at] is the first after slot.
// A term of the document's own is worth about 2.
func nearest(rows []int64, at int, slot int64) float64 {
	distance := int64(math.MaxInt64)
	if at > 0 {
		distance = slot - rows[at-1]>>slotShift
	}
	if at < len(rows) {
		distance = min(distance, rows[at]>>slotShift-slot)
	}
	if distance > reach {
		return 0
	}
	return [reach]float64{1, 0.6}[distance-1]
}

// cohesion is the probability that neighbours belong together, judged by whether the
// query's terms come in clusters. Among unrelated notes it is near 0, and so is their support.
func cohesion(lists []postings, documents float64) float64 {
	logOdds := 0.0
	for _, list := range lists {
		var near, far float64
		for i := 1; i < len(list.rows); i++ {
			if gap := list.rows[i]>>slotShift - list.rows[i-1]>>slotShift; gap > reach {
				far++
			} else if gap > 0 {
				near++
			}
		}
		if share := (near + far) / documents; share > 0 && share <= commonShare {
			chance := 1 - math.Pow(1-share, reach)
			logOdds += near*math.Log(1+echo*(1-chance)/chance) + far*math.Log(1-echo)
		}
	}
	return 1 / (1 + math.Exp(-logOdds))
}
