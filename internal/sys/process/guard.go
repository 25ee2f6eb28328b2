package process

// Guard says what a command's guard does beside ending it with this process.
type Guard struct {
	// EndDaemons also ends what has left the command's session, where the system can find it.
	EndDaemons bool
	// Remove are files and folders to delete when the command is abandoned.
	Remove []string
}
