"""How much source we take on. Each limit is far above real code; passing one gives a note and the rest goes on."""

MAX_FILE_CHARACTERS = 6_000_000
MAX_UNIT_TOKENS = 2_500_000  # of a file with all of its headers
MAX_INCLUDE_DEPTH = 100
MAX_INCLUDES = 20_000  # directives followed in one unit, repeats included
MAX_NESTING = 256  # brackets within brackets, and macro uses within arguments
MAX_EXPANSION_TOKENS = 500_000  # read and written for one use of a macro
MAX_UNIT_EXPANSION_TOKENS = 2_000_000
MAX_INITIALIZER_TOKENS = 20_000  # a longer table keeps its length and loses its values
MAX_HEAD_TOKENS = 4_000  # of a function, before its body
MAX_BODY_TOKENS = 500_000  # of one function
