# The log phase: frees whatever slots acquire.rb gave this request. Only the limiter's name matters here.

info = 6 # Apache's log level
id = Apache::Env.allocate['UNIQUE_ID'] # Env.new can deadlock: see acquire.rb.
count = id && Sluicegate::InFlightLimiter.new('downloads', 1).release_for(id)
Apache.errlogger info, "released #{Apache::Request.new.filename.inspect}: #{count} in flight" if count
