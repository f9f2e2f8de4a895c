# library_mix.rb SECONDS: work for the standard library's printer, tokenizer and spell checker.
require "did_you_mean"
require "optparse"
require "pp"
require "ripper"

text = File.readlines($LOADED_FEATURES.grep(/optparse\.rb/).first).first(900).join
words = text.scan(/\w{5,}/).uniq
while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < Float(ARGV[0])
  Ripper.lex(text).pretty_inspect
  words.first(30).each { |word| DidYouMean::SpellChecker.new(dictionary: words).correct(word) }
end
