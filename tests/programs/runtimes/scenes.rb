# Each argument names a scene. Every scene ends in spin, with callers of one kind.
def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spin(seconds = 0.1)
  stop = now + seconds
  until now > stop
    i = 0
    i = step(i) while i < 20_000
  end
  0
end

def step(i)
  i + (i & 1) + 1
end

module Shop
  module Sized
    def 測定 = "x" =~ /x/ && spin
  end

  class Größe
    include Sized

    def self.make_one_with_a_name_that_is_too_long_to_be_embedded = new.anything
    def method_missing(*) = 測定
  end
end

def names = Shop::Größe.make_one_with_a_name_that_is_too_long_to_be_embedded

# The first variable of this class looks like a name.
Disguised = Class.new do
  @title = "Impostor".freeze
  def act = spin
end

def disguised = Disguised.new.act
def callback = { a: 1 }.each_pair { [2, 1].sort { spin } }

def rescuing
  raise "trouble"
rescue RuntimeError
  spin
end

def task = Fiber.yield || spin
def fiber = Fiber.new { task }.tap(&:resume).resume
def working = spin
def dozing = sleep(0.15)
def threads = [Thread.new { working }, Thread.new { dozing }].each(&:join)
def forked = Process.wait(fork { spin(0.15) })
def descend(depth) = depth.zero? ? spin : descend(depth - 1)
def deep = descend(900)
def too_deep = descend(3000)

# Methods are made and collected, and the next take their addresses.
def churn
  200.times do |i|
    name = "made_#{'ab'[i % 2]}#{i}"
    Object.class_eval "def #{name} = helper_#{'ab'[i % 2]}"
    send name
    Object.remove_method name
    GC.start(full_mark: false)
    GC.compact if i % 100 == 50
  end
end

# YJIT compiles each branch when it is first taken.
def compiling
  eval "def branchy(x)\n#{"x = x.odd? ? x + 1 : x - 1\n" * 1000}end"
  branchy(1)
end

def helper_a = spin(0.001)
def helper_b = spin(0.001)

# Calls come and go, through the loop and through C, as fast as they can.
def leaf_a(x) = x + 1
def leaf_b(x) = x + 2
def parent_a(x) = leaf_a(x) + (x..x).sum { |y| leaf_a(y) }
def parent_b(x) = leaf_b(x) + (x..x).sum { |y| leaf_b(y) }

def racing
  stop = now + 0.3
  1000.times { |i| parent_b(parent_a(i)) } until now > stop
end

def ready = $stdout.syswrite("ready\n")
def busy = ready && loop { spin }
def asleep = ready && sleep(100)

# Prints Ruby's own account of a stack, and then spins there. One caller is far into a long method.
def witness
  caller_locations.each { |place| puts [place.label, place.lineno].join("\t") }
  spin
end

eval "def long\n#{"step(1)\n" * 300}(1..1).each { witness }\n#{"step(1)\n" * 9}end"
def oracle = catch(:never) { Struct.new(:value).new(1).then { long } }

ARGV.each { |scene| send scene }
