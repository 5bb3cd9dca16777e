using System.Diagnostics;

namespace Sluicegate.Tests;

/// <summary>Child processes.</summary>
internal static class Command
{
    public static string Sdk => Files.InCheckout("bindings/dotnet/sdk");

    /// <summary>The command that runs this test program again.</summary>
    public static string[] Self(params string[] arguments) =>
        [Sdk, Path.Join(AppContext.BaseDirectory, "Sluicegate.Tests.dll"), .. arguments];

    public static Process Start(string[] command, string library = "")
    {
        var start = new ProcessStartInfo(command[0], command[1..])
        {
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
        };
        start.Environment["SLUICEGATE_LIBRARY"] = library;
        return Process.Start(start)!;
    }

    /// <summary>Gives all that the command printed.</summary>
    public static async Task<string> Run(string[] command, string library = "", int status = 0)
    {
        using Process process = Start(command, library);
        process.StandardInput.Close();
        string output =
            string.Concat(await Task.WhenAll(process.StandardOutput.ReadToEndAsync(), process.StandardError.ReadToEndAsync()));
        await process.WaitForExitAsync();
        Assert.Equal(status, process.ExitCode, $"the status of {string.Join(' ', command)}, after \"{output}\",");
        return output.Trim();
    }
}
