# The log phase: frees whatever slots acquire.rb gave this request. Only the limiter's name matters here.

info = 6 # Apache's log level
id = Apache::Env.new['UNIQUE_ID']
count = id && Sluicegate::InFlightLimiter.new('downloads', 1).release_for(id)
Apache.errlogger info, "released #{Apache::Request.new.filename.inspect}: #{count} in flight" if count

Apache.return Apache::DECLINED
