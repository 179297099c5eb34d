# A sandbox image for data analysis.
#
#   docker build -t toolloop-data examples/sandbox-image
#
#   code_exec:
#     images: {python: toolloop-data}
#     description: pandas, openpyxl and matplotlib are installed.
#     memory_mb: 1024
#     timeout: 60s
#     output_dir: ./out
#
# The sandbox sets the user and the command, and keeps no ENV except PATH.
FROM python:3.13-slim

RUN pip install --no-cache-dir --only-binary :all: "pandas>=2.2,<4" "matplotlib>=3.9,<4" "openpyxl>=3.1,<4"

# The base image has no bytecode, and a read-only root cannot keep any, so every
# run would compile the standard library again.
RUN python3 -m compileall -q -x 'site-packages|/tests?/' /usr/local/lib/python3.13
