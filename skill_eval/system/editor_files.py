"""The files that editors keep beside one that is open or being saved."""

import re

_EDITOR_FILE = re.compile(
    r"\..+\.sw[a-px]|4913|.+~"  # Vim's swap file, its test of the folder, and any editor's backup
    r"|\.#.+|#.+#"  # Emacs
    r"|.+___jb_(tmp|old)___|\..+\.kate-swp|\.goutputstream-\w+|.+\.crswap"
)


def is_editor_file(name: str) -> bool:
    return _EDITOR_FILE.fullmatch(name) is not None
