test -s note.txt
