"""The fault drill: the real `footnote` command, real Postgres and real faults, behind the loopback stand-ins."""
