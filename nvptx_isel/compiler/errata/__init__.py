"""Work around what LLVM 22 gets wrong. docs/errata.md lists the kinds.

Each kind has a file. It can go when its test in tests/errata/test_stock_llvm.py fails.
"""
