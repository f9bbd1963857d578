"""A simulated iPhone: a process that speaks a real one's wire protocols on a private socket."""
