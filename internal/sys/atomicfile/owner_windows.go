package atomicfile

import (
	"io/fs"
	"os"
)

// On Windows a new file inherits its folder's access list.
func keepOwner(*os.File, fs.FileInfo) {}
