# library_mix.rb SECONDS: work for the standard library's printer, tokenizer and spell checker.
require "did_you_mean"
require "optparse"
require "pp"
require "ripper"

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spell(words)
  words.first(30).each { |word| DidYouMean::SpellChecker.new(dictionary: words).correct(word) }
end

text = File.readlines($LOADED_FEATURES.grep(/optparse\.rb/).first).first(900).join
words = text.scan(/\w{5,}/).uniq
spelling = 0
while cpu_time < Float(ARGV[0])
  Ripper.lex(text).pretty_inspect
  start = cpu_time
  spell(words)
  spelling += cpu_time - start
end
warn "share of spell: #{spelling / cpu_time}"
