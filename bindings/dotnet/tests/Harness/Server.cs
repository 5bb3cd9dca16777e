using System.Diagnostics;

namespace Sluicegate.Tests;

/// <summary>Real servers, by way of target/debug/servers. The kind is redis, secure, cluster or memcached.</summary>
internal sealed class Server : IDisposable
{
    /// <summary>Options under which a slow machine is no outage, and a real one is not hidden.</summary>
    public const string LongTimeout = "timeout=30s&on_error=raise";

    private readonly Process _process;
    private readonly string _url;

    public Server(string kind)
    {
        _process = Command.Start([Files.InCheckout("target/debug/servers"), kind]);
        _url = _process.StandardOutput.ReadLine() ?? throw new InvalidOperationException(_process.StandardError.ReadToEnd());
    }

    /// <summary>The URL of an empty store.</summary>
    public string Url(string options = LongTimeout) =>
        $"{_url}{(_url.Contains('?', StringComparison.Ordinal) ? '&' : '?')}prefix=sluicegate:{Guid.NewGuid():N}:&{options}";

    /// <summary>Runs <paramref name="work"/> while the server is frozen or else killed.</summary>
    public async Task WhileDown(Func<Task> work, bool frozen = true)
    {
        Tell(frozen ? "freeze" : "kill");
        try
        {
            await work();
        }
        finally
        {
            Tell(frozen ? "resume" : "start");
        }
    }

    public void Dispose()
    {
        _process.StandardInput.Close();
        _process.WaitForExit();
        _process.Dispose();
    }

    private void Tell(string command)
    {
        _process.StandardInput.WriteLine(command);
        Assert.Equal("done", _process.StandardOutput.ReadLine());
    }
}
