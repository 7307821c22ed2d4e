# The pool's workers must share a file system with the submit node.
executor: htcondor
jobs: 100
retries: 2
keep-going: true
rerun-incomplete: true
# Seconds for a shared file system to show a finished job's files.
latency-wait: 60
default-resources:
  # This plugin does not read mem_mb.
  htcondor_request_mem_mb: 6000
  htcondor_request_disk_mb: 1000
  # HTCondor would otherwise run a job in a scratch folder on any worker outside the submit node's domain.
  htcondor_submit_should_transfer_files: false
  # A job starts with an empty environment, and many pools forbid copying all of it.
  getenv: "'PATH,HOME'"
  # A site's own job attribute, here +MaxRuntime:
  # classad_MaxRuntime: 14400
