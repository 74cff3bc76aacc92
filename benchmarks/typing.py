"""`python benchmarks/typing.py FOLDER` times the server as it is typed at; latency.py says how.

Running any script in this folder puts this file ahead of the standard library's `typing`, so it steps aside.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))

if __name__ == "typing":
    search_path, sys.path = sys.path, [folder for folder in sys.path if os.path.abspath(folder) != HERE]
    del sys.modules["typing"]
    __import__("typing")
    sys.path = search_path
elif __name__ == "__main__":
    sys.path[0] = os.path.dirname(HERE)
    from benchmarks.latency import main

    main()
