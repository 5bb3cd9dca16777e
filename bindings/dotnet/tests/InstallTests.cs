using System.Diagnostics;
using System.Globalization;

namespace Sluicegate.Tests;

internal static class InstallTests
{
    private const string Program = """
        using var limiter = new Sluicegate.Limiter("api", "5/hour", "memory://");
        using var permit = Sluicegate.AspNetCore.RateLimiterExtensions.AsRateLimiter(limiter, "42").AttemptAcquire();
        System.Console.WriteLine(limiter.Consume(42).Remaining);
        """;

    private static string Run => Files.InCheckout("bindings/dotnet/run");

    public static async Task TheExampleGetsTheLibraryByAProjectReferenceAndKeepsItsLimitOnRedis()
    {
        await Command.Run(
            [Command.Sdk, "build", Files.InCheckout("examples/aspnetcore"), "--configuration", "Release", "--no-dependencies", "-warnaserror"]);
        string[] check = ["python3", Files.InCheckout("tests/http/example.py"), "/WeatherForecast", "3"];
        string[] server = [Command.Sdk, Files.InCheckout("target/dotnet/bin/Weather/release/Weather.dll")];
        await Command.Run(["env", $"SERVER_URL={Stores.Redis.Url()}", .. check, .. server]);
    }

    public static async Task ThePackagesBringTheLibrary()
    {
        string folder = Files.Temporary();
        foreach (string project in new[] { "src", "aspnetcore" })
        {
            await Command.Run(
                [Command.Sdk, "pack", Files.InCheckout($"bindings/dotnet/{project}"), "--no-build", "--output", Path.Join(folder, "feed")]);
        }

        Assert.Equal("3", await BuildAndRun(folder));
    }

    public static async Task RacersStartedAtOnceShareOneLimit()
    {
        string url = $"shared://{Files.Temporary()}?timeout=1m";
        using var limiter = new Limiter("race", "500/day", url);
        limiter.Consume("42", 100);

        // A source that is new to the cache, so that they race to compile it too.
        string source =
            Files.TemporaryWith(".cs", $"{File.ReadAllText(Files.InCheckout("examples/race/racer.cs"))}// {url}");
        Process[] racers =
            [.. Enumerable.Range(0, 4).Select(_ => Command.Start([Run, source, url, "race", "500/day", "42", "1000"]))];
        try
        {
            Array.ForEach(racers, racer => Assert.Equal("ready", racer.StandardOutput.ReadLine()));
            Array.ForEach(racers, racer => racer.StandardInput.WriteLine());
            string[] reports = await Task.WhenAll(racers.Select(racer => racer.StandardOutput.ReadToEndAsync()));
            int Sum(int column) => reports.Sum(report => int.Parse(report.Split(' ')[column], CultureInfo.InvariantCulture));
            Assert.Equal((4000, 400), (Sum(0), Sum(1)));
        }
        finally
        {
            Array.ForEach(racers, racer => racer.Kill());
        }
    }

    public static async Task RunReportsAProgramThatDoesNotCompile()
    {
        string source =
            Files.TemporaryWith(".cs", """new Sluicegate.Limiter("api", "1/s", "memory://").Consume("a", 0.5);""");
        Assert.Contains("cannot convert from 'double' to 'long'", await Command.Run([Run, source], status: 1));
    }

    private static async Task<string> BuildAndRun(string folder)
    {
        File.WriteAllText(Path.Join(folder, "Program.cs"), Program);
        File.WriteAllText(Path.Join(folder, "nuget.config"), """
            <configuration><packageSources><clear /><add key="feed" value="feed" /></packageSources></configuration>
            """);
        File.WriteAllText(Path.Join(folder, "App.csproj"), $"""
            <Project Sdk="Microsoft.NET.Sdk">
              <PropertyGroup>
                <OutputType>Exe</OutputType>
                <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
                <RestorePackagesPath>{Files.Temporary()}</RestorePackagesPath>
              </PropertyGroup>
              <ItemGroup><PackageReference Include="Sluicegate.AspNetCore" Version="*" /></ItemGroup>
            </Project>
            """);
        await Command.Run([Command.Sdk, "build", folder, "--configuration", "Release"]);
        string app = Directory.GetDirectories(Path.Join(folder, "bin", "Release")).Single();
        return await Command.Run([Command.Sdk, Path.Join(app, "App.dll")]);
    }
}
