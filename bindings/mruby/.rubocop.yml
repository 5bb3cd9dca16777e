AllCops:
  # The nearest to the syntax of mruby 2.1.
  TargetRubyVersion: 2.6
  NewCops: enable
  SuggestExtensions: false

Layout/LineLength:
  Max: 110

# Settings are keywords, as in the other languages.
Metrics/ParameterLists:
  CountKeywordArgs: false

# mruby ignores the comment.
Style/FrozenStringLiteralComment:
  Enabled: false
