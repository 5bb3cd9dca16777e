<?xml version="1.0"?>
<ruleset name="Sluicegate">
    <file>.</file>
    <file>../../benches/php</file>
    <file>../../examples/race/racer.php</file>
    <file>../../examples/fastroute</file>
    <file>../../examples/laravel</file>
    <file>../../examples/one-quota</file>
    <file>../../examples/symfony</file>
    <arg name="extensions" value="php"/>
    <arg value="s"/>
    <rule ref="PSR12"/>
    <rule ref="Generic.PHP.RequireStrictTypes"/>
    <rule ref="Generic.PHP.Syntax"/>
</ruleset>
