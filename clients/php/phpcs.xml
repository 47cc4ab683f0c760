<?xml version="1.0"?>
<ruleset name="dibs">
    <file>src</file>
    <file>tests</file>
    <arg name="extensions" value="php"/>
    <rule ref="PSR12"/>
    <rule ref="Generic.PHP.Syntax"/>
    <rule ref="Generic.PHP.RequireStrictTypes"/>
    <rule ref="Generic.CodeAnalysis">
        <!-- It also refuses a catch that holds a comment with the reason. -->
        <exclude name="Generic.CodeAnalysis.EmptyStatement.DetectedCatch"/>
    </rule>
    <rule ref="PSR1.Files.SideEffects">
        <exclude-pattern>tests/*</exclude-pattern>
    </rule>
</ruleset>
