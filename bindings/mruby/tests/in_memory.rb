Check.run(memory: ->(options) { "memory://?size=1MB&#{options}" })
