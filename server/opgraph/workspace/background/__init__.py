"""Work that runs beside the editor or the command: checking folders, watching files and freeing memory."""
