# The access check: at most one download of a file at once, and 503 for the rest.

# Apache's log levels, for which not every mod_mruby has constants.
warning = 4
info = 6

request = Apache::Request.new

# A subrequest only looks a file up, as a folder's listing does for each entry. An error page has its status.
is_file = request.finfo.filetype == Apache::Finfo::APR_REG
if is_file && !request.sub_request? && request.status == Apache::HTTP_OK
  # Env.new can make a subrequest, which would wait for good on the mutex that this script holds.
  id = Apache::Env.allocate['UNIQUE_ID'] or raise 'the request has no UNIQUE_ID: load mod_unique_id'

  # Apache can skip the log phase, so renewal ends after max_hold: keep that above your longest download.
  downloads = Sluicegate::InFlightLimiter.new('downloads', 1, lease: 30, max_hold: 3600)

  # No timeout: every other script in this process would wait too.
  lease = downloads.acquire_for(id, request.filename)
  if lease.allowed?
    Apache.errlogger info, "acquired #{request.filename.inspect}: #{lease.remaining} free"
  else
    Apache.errlogger warning, "refused #{request.filename.inspect}: #{lease.reason}"

    # downloads.conf answers from these notes. With threads, Apache.return can reach the wrong request.
    request.notes['sluicegate_refused'] = lease.reason.to_s
    request.notes['sluicegate_retry_after'] = '5' # A guess, for nobody knows when a download will end.
  end
end
