"""The formats that discovery shows each folder to."""

from skill_eval.loading.format import Format
from skill_eval.plugins import Registry

FORMATS: Registry[Format] = Registry(
    "skill_eval.formats",
    {
        "plugin-eval": "skill_eval.formats.plugin_eval:find",
        "skillci": "skill_eval.formats.skillci:find",
        "skival": "skill_eval.formats.skival:find",
        "comet": "skill_eval.formats.comet:find",
        "skill": "skill_eval.loading.native:find",
        "stray": "skill_eval.loading.unrecognized:find",
    },
)
