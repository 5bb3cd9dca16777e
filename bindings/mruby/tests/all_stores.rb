# The shared files go beside the default one, in a folder that `make test-mruby` removes.
default = Sluicegate::Store.new.url
raise 'set SLUICEGATE_STORE to a shared file in a temporary folder' unless default.start_with?('shared:///')

files = 0
Server.open('redis') do |redis|
  Server.open('memcached') do |memcached|
    Check.run(
      memory: ->(options) { "memory://?size=1MB&#{options}" },
      shared: ->(options) { "#{default}-#{files += 1}?size=1MB&#{options}" },
      redis: ->(options) { redis.url(options) },
      memcached: ->(options) { memcached.url(options) }
    )
  end
end
