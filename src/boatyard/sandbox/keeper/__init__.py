"""The processes that hold sandboxes. They use the standard library only, to stay small.

    Boatyard -> keeper -> warden -> init -> commands
                (one)     (one of each a sandbox)

The keeper is root of a user namespace and PID 1 of a PID namespace, and does nothing but fork.
A warden stays outside its sandbox: it holds the limits and cleans up. An init is PID 1 inside,
with no more privilege than the commands that it starts. Each ends when its socket closes, so
nothing outlives Boatyard, however that dies.

The keeper imports this folder as a top-level package, so imports within it are relative.
"""
