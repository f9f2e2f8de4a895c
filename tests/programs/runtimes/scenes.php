<?php
// Each argument names a scene. Every scene ends in spin(), with callers of one kind.
namespace Scenes;

function now(): float
{
    $used = getrusage();
    return $used["ru_utime.tv_sec"] + $used["ru_utime.tv_usec"] / 1e6;
}

function spin(float $seconds = 0.1): int
{
    $sum = 0;
    for ($end = now() + $seconds; now() < $end;)
        for ($i = 0; $i < 20000; $i++)
            $sum = ($sum * 31 + $i) & 0xffff;
    return $sum;
}

trait Sized
{
    public function 測定() { spin(); }
}

class Größe
{
    use Sized;

    public static function make() { (new self)->anything(); }
    public function __call($name, $arguments) { $this->測定(); }
}

function names()
{
    (new class { function run() { Größe::make(); } })->run();
}

function callback()
{
    $pair = [2, 1];
    array_map(function () use ($pair) { usort($pair, 'Scenes\compare'); }, [1]);
}

function compare() { return spin(); }

function numbers() { yield spin(); }
function middle() { yield from numbers(); }
function relay() { yield from middle(); }
function generator() { foreach (relay() as $number); }

function task() { \Fiber::suspend(); spin(); }
function wake($fiber) { $fiber->resume(); }

function fiber()
{
    if (!class_exists('Fiber'))
        return;
    $fiber = new \Fiber('Scenes\task');
    $fiber->start();
    wake($fiber);
}

function descend($depth) { $depth ? descend($depth - 1) : spin(); }
function deep() { descend(900); }
function too_deep() { descend(3000); }

function dozing() { usleep(100000); }

function pattern()
{
    $text = str_repeat('ab', 4000);
    for ($end = now() + 0.1; now() < $end;)
        preg_match('/(?:a|b){1,40}[cd]/', $text);
}

// The code of an eval() is freed at once, and the next takes its addresses.
function churn()
{
    for ($i = 0; $i < 200; $i++) {
        $kind = 'ab'[$i % 2];
        $lines = str_repeat("\n", $i % 2);
        eval("$lines(function () { Scenes\\helper_$kind(); })();");
    }
}

function helper_a() { spin(0.001); }
function helper_b() { spin(0.001); }

// Calls come and go, through the loop and through C, as fast as they can.
function leaf_a($x) { return $x + 1; }
function leaf_b($x) { return $x + 2; }
function parent_a($x) { return leaf_a($x) + array_map('Scenes\leaf_a', [$x])[0]; }
function parent_b($x) { return leaf_b($x) + array_map('Scenes\leaf_b', [$x])[0]; }

function racing()
{
    for ($end = now() + 0.3; now() < $end;)
        for ($i = 0; $i < 1000; $i++)
            parent_b(parent_a($i));
}

function busy() { for (echo_ready(); ; spin()); }
function asleep() { echo_ready(); sleep(100); }
function echo_ready() { echo "ready\n"; }

// Prints PHP's own account of a stack of every kind of frame, and then spins there.
class Oracle
{
    function __get($name) { return iterator_to_array($this->outer()); }
    function outer() { yield from $this->inner(); }

    function inner()
    {
        yield preg_replace_callback('/x/', function () {
            echo json_encode(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS)), "\n";
            return spin();
        }, 'x');
    }
}

function oracle()
{
    $run = fn () => (new Oracle)->missing;
    class_exists('Fiber') ? (new \Fiber($run))->start() : $run();
}

foreach (array_slice($argv, 1) as $scene)
    ("Scenes\\$scene")();
