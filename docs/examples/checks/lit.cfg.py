# lit runs this file with `config` defined.
# ruff: noqa: F821
import os
import tempfile

import lit.formats

config.name = "back end"
config.suffixes = [".ll"]
config.test_format = lit.formats.ShTest()
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = tempfile.mkdtemp()
config.substitutions += [(r"\bllc\b", "nvptx-isel -w")]
