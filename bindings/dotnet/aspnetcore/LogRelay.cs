using Microsoft.Extensions.Logging;

namespace Sluicegate.AspNetCore;

/// <summary>Sends the library's warnings to the application's log, for as long as the application lasts.</summary>
internal sealed partial class LogRelay : IDisposable
{
    private readonly ILogger _logger;

    public LogRelay(ILoggerFactory loggers)
    {
        _logger = loggers.CreateLogger("Sluicegate");
        StoreLog.Warning += Warn;
    }

    public void Dispose() => StoreLog.Warning -= Warn;

    [LoggerMessage(1, LogLevel.Warning, "{Line}", EventName = "StoreWarning")]
    private partial void Warn(string line);
}
