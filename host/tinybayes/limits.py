"""What a model can hold. `docs/commands.md` states the same figures."""

MAX_COLUMNS = 4096
MAX_CLASSES = 255
MAX_CATEGORIES = 254  # Per column: a code is one byte, and a missing value needs one too.
SPARE_CATEGORIES = 2  # Numbers kept free for names that a board is taught later
MAX_NAME_BYTES = 200
MAX_MODEL_BYTES = 1 << 20
MAX_FILE_BYTES = 64 << 20  # A model file also holds the counts that learning needs.
