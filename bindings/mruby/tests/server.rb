# A real Redis or Memcached, by way of target/debug/servers.
class Server
  def self.open(kind)
    IO.popen("target/debug/servers #{kind}", 'r+') { |pipe| yield new(pipe) }
  end

  def initialize(pipe)
    @pipe = pipe
    @address = pipe.readline.chomp
    @stores = 0
  end

  # The URL of an empty store.
  def url(options)
    "#{@address}?prefix=mruby-#{@stores += 1}:&timeout=30s&#{options}"
  end

  def kill
    @pipe.puts 'kill'
    @pipe.readline
  end
end
