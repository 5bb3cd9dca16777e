MRuby::Gem::Specification.new('mruby-sluicegate') do |spec|
  spec.license = 'MIT'
  spec.authors = 'The Sluicegate contributors'
  spec.summary = 'Exact rate limits and in-flight limits, shared between processes and machines'

  root = File.expand_path('../..', spec.dir)
  name = case RUBY_PLATFORM
         when /darwin/ then 'libsluicegate.dylib'
         when /mingw|mswin/ then 'sluicegate.dll'
         else 'libsluicegate.so'
         end
  library = File.expand_path(ENV.fetch('SLUICEGATE_LIBRARY', "#{root}/target/release/#{name}"))
  unless File.exist?(library)
    raise "there is no #{library}: run `make library` in #{root}, or set SLUICEGATE_LIBRARY to its path"
  end

  # The shared library, because it stays loaded when Apache unloads mod_mruby, and its threads need that.
  spec.cc.include_paths << "#{root}/include"
  spec.linker.library_paths << File.dirname(library)
  # Cargo's import library for Microsoft's linker is sluicegate.dll.lib.
  spec.linker.libraries << (File.exist?("#{library}.lib") ? name : 'sluicegate')
  spec.linker.flags << %(-Wl,-rpath,"#{File.dirname(library)}") if name.end_with?('.dylib')
end
