test -f out.json
