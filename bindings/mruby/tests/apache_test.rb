# The scripts in examples/apache-mruby, on the default store.
module Site
  STAND_IN = File.read('bindings/mruby/tests/apache.rb')
  ACQUIRE = File.read('examples/apache-mruby/acquire.rb')
  RELEASE = File.read('examples/apache-mruby/release.rb')
  CONF = File.read('examples/apache-mruby/downloads.conf')

  # Runs a script in an interpreter of its own, and checks the response and the log.
  def self.expect(outcome, script, request)
    assert_equal outcome, run([script, request])
  end

  # Runs each [script, request] in one interpreter, and gives the last one's outcome.
  def self.run(*phases)
    sources = phases.flat_map { |script, request| ["Apache.serve(#{request.inspect})", script] }
    notes, headers, log = eval(evaluate_apart([STAND_IN, *sources, 'Apache.finish'])) # rubocop:disable Security/Eval
    respond(notes, headers) + log
  end

  # The status and headers that downloads.conf makes of a script's work. An error drops `headers_out`.
  def self.respond(notes, headers_out)
    return [200, headers_out] unless notes[between('RewriteCond %{ENV:', '}')]

    variable = between('Header always set Retry-After %{', '}e')
    [between('[R=', ',').to_i, { 'Retry-After' => notes[between("E=#{variable}:%{ENV:", '}')] }]
  end

  def self.between(opening, closing)
    rest = CONF.split(opening)[1] or raise "downloads.conf lacks #{opening.inspect}"
    rest.split(closing).first
  end

  def self.admits(request, script = ACQUIRE)
    expect [200, {}, 6, "acquired #{request[:filename].inspect}: 0 free"], script, request
  end

  def self.refuses(request)
    message = "refused #{request[:filename].inspect}: limited"
    expect [503, { 'Retry-After' => '5' }, 4, message], ACQUIRE, request
  end

  def self.releases(request)
    expect [200, {}, 6, "released #{request[:filename].inspect}: 0 in flight"], RELEASE, request
  end
end

test 'a second download of a file gets 503 and Retry-After until the first is logged' do
  Site.admits id: 'first', filename: '/big.iso'
  Site.refuses id: 'second', filename: '/big.iso'
  Site.expect [200, {}], Site::RELEASE, id: 'second', filename: '/big.iso'
  Site.refuses id: 'third', filename: '/big.iso'
  Site.admits id: 'fourth', filename: "/other\n.iso"
  Site.releases id: 'first', filename: '/big.iso'
  Site.admits id: 'fifth', filename: '/big.iso'
end

test 'the scripts also work in one interpreter' do
  first, second = %w[one two].map { |id| { id: id, filename: '/together.iso' } }
  outcome = Site.run([Site::ACQUIRE, first], [Site::ACQUIRE, second],
                     [Site::RELEASE, first], [Site::ACQUIRE, second])
  assert_equal [200, {}, 6, 'acquired "/together.iso": 0 free'], outcome
  Site.releases second
end

test 'a redirected request takes one slot a file, and frees them all' do
  %w[/old.iso /old.iso /new.iso].each { |file| Site.admits id: 'redirected', filename: file }
  Site.releases id: 'redirected', filename: '/old.iso'
  %w[/old.iso /new.iso].each { |file| Site.admits id: 'next', filename: file }
end

test 'a path that goes on past a file or a missing folder starts no subrequest' do
  missing = { id: 'missing', filename: '/old', filetype: 0, path_info: '/downloads/small.txt' }
  [Site::ACQUIRE, Site::RELEASE].each { |script| Site.expect [200, {}], script, missing }
  longer = { id: 'longer', filename: '/small.txt', path_info: '/downloads/small.txt' }
  Site.admits longer
  Site.releases longer
end

test 'a subrequest, an error page and a missing file take no slot' do
  [{ sub_request: true }, { status: 503 }, { filetype: 0 }].each do |kind|
    Site.expect [200, {}], Site::ACQUIRE, kind.merge(id: 'no download', filename: '/listed.iso')
  end
  Site.admits id: 'download', filename: '/listed.iso'
end

test 'a request that is never logged loses its slot after max_hold' do
  hasty = Site::ACQUIRE.sub('lease: 30, max_hold: 3600', 'lease: 0.05, max_hold: 0.1')
  Site.admits({ id: 'unlogged', filename: '/lost.iso' }, hasty)
  later = { id: 'later', filename: '/lost.iso' }
  eventually('the slot') { Site.run([Site::ACQUIRE, later]).first == 200 }
end

test 'a request with no id says what to load' do
  assert_raises(RuntimeError, 'mod_unique_id') { Site.run([Site::ACQUIRE, { filename: '/big.iso' }]) }
  Site.expect [200, {}], Site::RELEASE, filename: '/big.iso'
end
