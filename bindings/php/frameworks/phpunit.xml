<?xml version="1.0"?>
<phpunit bootstrap="tests/bootstrap.php" failOnRisky="true" failOnWarning="true"
         failOnSkipped="true" beStrictAboutOutputDuringTests="true">
    <testsuites>
        <testsuite name="frameworks">
            <directory>tests</directory>
        </testsuite>
    </testsuites>
</phpunit>
