using Microsoft.Extensions.Logging;

namespace Sluicegate.AspNetCore;

/// <summary>Sends the library's warnings and errors to the application's log, for as long as the application lasts.</summary>
internal sealed partial class LogRelay : IDisposable
{
    private const string ErrorPrefix = "error: ";

    private readonly ILogger _logger;

    public LogRelay(ILoggerFactory loggers)
    {
        _logger = loggers.CreateLogger("Sluicegate");
        StoreLog.Warning += Relay;
    }

    public void Dispose() => StoreLog.Warning -= Relay;

    [LoggerMessage(3, LogLevel.Error, "CountIf threw, so the request counts.", EventName = "CountIfFailed")]
    public partial void CountIfFailed(Exception error);

    [LoggerMessage(4, LogLevel.Information, "The configuration was reloaded.", EventName = "ConfigurationReloaded")]
    public partial void ConfigurationReloaded();

    [LoggerMessage(5, LogLevel.Error, "The new configuration is invalid, so the last good one stays in force: {Reason}", EventName = "ConfigurationRejected")]
    public partial void ConfigurationRejected(string reason, Exception error);

    [LoggerMessage(6, LogLevel.Warning, "Store has changed, which takes a restart. Until then the limits stay on the old store.", EventName = "StoreKept")]
    public partial void StoreKept();

    [LoggerMessage(7, LogLevel.Error, "The reloaded configuration has a limit that can't be applied as it is written.", EventName = "SetUpMistake")]
    public partial void SetUpMistake(Exception error);

    private void Relay(string line)
    {
        if (line.StartsWith(ErrorPrefix, StringComparison.Ordinal))
        {
            Error(line[ErrorPrefix.Length..]);
        }
        else
        {
            Warn(line);
        }
    }

    [LoggerMessage(2, LogLevel.Error, "{Line}", EventName = "StoreError")]
    private partial void Error(string line);

    [LoggerMessage(1, LogLevel.Warning, "{Line}", EventName = "StoreWarning")]
    private partial void Warn(string line);
}
