# Snakemake reads this by itself, and it overrides --profile, so it holds nothing about a site.

# Without `code`, which goes by a script's date. Receipts compare the code's content.
rerun-triggers: [mtime, params, input, software-env]
# A result that is touched, but has the same bytes, reruns nothing.
max-checksum-file-size: 1GB
scheduler: greedy
quiet: [host, reason]
