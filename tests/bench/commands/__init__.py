"""The `commands-*` sections: each command on a small, a usual and a ten-times input."""
