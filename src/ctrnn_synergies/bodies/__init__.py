"""Any MJCF body: its signals, its step in MJX and in C MuJoCo, and whether those two agree."""
