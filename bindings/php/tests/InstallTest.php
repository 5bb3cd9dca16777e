<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Harness\{Fpm, Process, Scratch};

final class InstallTest extends TestCase
{
    public function testComposerInstallsTheCheckoutByPath(): void
    {
        $project = self::install(dirname(__DIR__, 3));
        $setup = Process::run(['vendor/bin/sluicegate-install'], folder: $project);
        $this->assertStringContainsString('opcache.preload=', $setup->output);
        $code = 'require "vendor/autoload.php";
            echo Sluicegate\consumeAll([[new Sluicegate\Limiter("api", "3/hour"), 1]])->remaining;';
        $this->assertSame('2', Process::run([PHP_BINARY, '-r', $code], folder: $project)->output);
    }

    public function testAnAutoloaderWorksBesideThisOrAnotherPreloadedCopy(): void
    {
        $checkout = Scratch::folder();
        mkdir("$checkout/bindings");
        rename(Scratch::package(), $package = "$checkout/bindings/php");
        copy(dirname(__DIR__, 3) . '/composer.json', "$checkout/composer.json");
        $project = self::install($checkout);
        Process::run(['chmod', '-R', 'a+rX', $checkout, $project]);
        $installed = "$project/vendor/sluicegate/sluicegate/bindings/php";
        $previousRelease = Scratch::package();
        foreach ([$installed, $previousRelease] as $preloaded) {
            $fpm = new Fpm(['opcache.preload' => "$preloaded/preload.php", 'opcache.preload_user' => 'nobody']);
            $answers = [];
            foreach (["$project/vendor/autoload.php", "$package/autoload.php"] as $autoload) {
                $answers[] = $fpm->body("$package/tests/programs/page.php", compact('autoload'));
                $answers[] = $fpm->body("$package/tests/programs/origin.php", compact('autoload'));
            }
            $fpm->stop();
            $origin = realpath($preloaded);
            $this->assertSame(['ok 1 127.0.0.1', $origin, 'ok 2 127.0.0.1', $origin], $answers);
        }
    }

    public function testTheEnvironmentCanNameTheLibrary(): void
    {
        $library = ['SLUICEGATE_LIBRARY' => dirname(__DIR__) . '/lib/libsluicegate.so'];
        $this->assertSame('ok 1 127.0.0.1', self::page(Scratch::package(built: false), [], $library));
    }

    public function testAMissingLibraryGetsAMessageWithTheFix(): void
    {
        $package = Scratch::package(built: false);
        $this->assertStringContainsString("run $package/bin/sluicegate-install", self::page($package));
    }

    public function testAnotherLibraryGetsAMessageWithTheFix(): void
    {
        $output = self::page(dirname(__DIR__), [], ['SLUICEGATE_LIBRARY' => 'libm.so.6']);
        $this->assertStringContainsString("set SLUICEGATE_LIBRARY to the path of this release's", $output);
    }

    public function testAMissingExtensionGetsAMessageWithTheFix(): void
    {
        $this->assertStringContainsString('add extension=ffi to php.ini', self::page(dirname(__DIR__), ['-n']));
    }

    public function testDisabledFfiGetsAMessageWithTheFix(): void
    {
        $this->assertStringContainsString('set ffi.enable=true', self::page(dirname(__DIR__), ['-dffi.enable=false']));
    }

    public function testAFailedBuildSaysWhatItNeeds(): void
    {
        $setup = Scratch::package(built: false) . '/bin/sluicegate-install';
        $process = Process::run(['env', 'PATH=' . Scratch::folder(), PHP_BINARY, $setup]);
        $this->assertSame(1, $process->status);
        $this->assertStringContainsString('it needs Rust', $process->output);
    }

    public function testSetupRefusesAPathThatFpmWouldNotFind(): void
    {
        $process = Process::run(['bin/sluicegate-install'], ['SLUICEGATE_LIBRARY' => 'lib/x.so'], Scratch::package());
        $this->assertStringContainsString('write its absolute path', $process->output);
    }

    private static function install(string $checkout): string
    {
        $project = Scratch::folder();
        file_put_contents("$project/composer.json", json_encode([
            'repositories' => [['type' => 'path', 'url' => $checkout], ['packagist.org' => false]],
            'require' => ['sluicegate/sluicegate' => '@dev'],
        ]));
        $environment = ['COMPOSER_HOME' => Scratch::folder(), 'COMPOSER_DISABLE_NETWORK' => '1'];
        $install = Process::run(['composer', 'install', '--no-interaction'], $environment, $project);
        self::assertSame(0, $install->status, $install->output);
        return $project;
    }

    private static function page(string $package, array $options = [], array $environment = []): string
    {
        return Process::run([PHP_BINARY, ...$options, "$package/tests/programs/page.php"], $environment)->output;
    }
}
