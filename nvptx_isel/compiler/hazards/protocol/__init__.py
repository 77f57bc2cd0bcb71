"""The order of copies, barriers and fences in a kernel. docs/protocol.md has the rules."""
