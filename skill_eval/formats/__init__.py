"""Adapters for the eval files of other tools. Each owns its checks and its gate rules.

The core imports none of them. It finds them by name in this table, as it finds a plugin by its entry points.
"""

ENTRY_POINTS = {
    "skill_eval.formats": {
        "other-tools": "skill_eval.formats.other_tools:find",
        "plugin-eval": "skill_eval.formats.plugin_eval:find",
        "skillci": "skill_eval.formats.skillci:find",
        "skival": "skill_eval.formats.skival:find",
        "comet": "skill_eval.formats.comet:find",
        "tessl": "skill_eval.formats.tessl:find",
        "evals-folder": "skill_eval.formats.evals_folder:find",
        "unrecognized": "skill_eval.formats.unrecognized:find",
    },
    "skill_eval.checks": {
        "validation_scripts": "skill_eval.formats.comet.validation:ValidationScripts",
        "scorecard": "skill_eval.formats.comet.scorecards:ScorecardCheck",
    },
    "skill_eval.gates": {
        "quality_gates": "skill_eval.formats.comet.quality_gates:QualityGates",
        "net_gain": "skill_eval.formats.skillci.net_gain:NetGain",
    },
}
