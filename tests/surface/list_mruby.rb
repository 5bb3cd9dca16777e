# Lists the gem's classes and methods by reflection, then the types that it declares: list_mruby.rb RBS
# mruby can't hide a name, so `Native` and those that begin with `__` are left out, as the gem's own.

MADE_BY_THE_GEM = [Sluicegate::Report, Sluicegate::LimitExceeded].freeze

# Reflection gives no defaults, but it does give the line that has them.
def parameters_of(method)
  file, number = method.source_location
  line = file ? File.read(file).lines[number - 1].strip : ''
  line.start_with?('def ') && line.include?('(') ? line[line.index('('), line.size] : ''
end

def list_methods(prefix, names)
  shown = names.reject { |name| name.to_s.start_with?('__') }
  shown.each { |name| puts "#{prefix}#{name}#{parameters_of(yield(name))}" }
end

def list_constants(owner)
  inherited = owner.is_a?(Class) ? owner.superclass.constants : []
  (owner.constants - inherited - [:Native]).each do |name|
    value = owner.const_get(name)
    value.is_a?(Module) ? list(value) : puts("#{owner}::#{name} = #{value.inspect}")
  end
end

def list(owner)
  puts owner.is_a?(Class) ? "#{owner} < #{owner.superclass}" : owner
  list_methods("#{owner}.", owner.singleton_methods(false)) { |name| owner.method(name) }
  hidden = (owner.ancestors & MADE_BY_THE_GEM).empty? ? [] : [:initialize]
  list_methods("#{owner}#", owner.instance_methods(false) - hidden) { |name| owner.instance_method(name) }
  list_constants(owner)
end

list(Sluicegate)

owners = []
# A deeper line goes on with the one before it.
File.read(ARGV[0]).gsub("\n     ", ' ').each_line do |line|
  words = line.split
  case words.first
  when 'module', 'class' then owners.push(words[1])
  when 'end' then owners.pop
  when nil, '#' then next
  else puts "types #{owners.join('::')}: #{words.join(' ')}"
  end
end
