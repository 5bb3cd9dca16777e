namespace Sluicegate;

/// <summary>A rule, a URL or an argument is wrong. Nothing was counted.</summary>
public sealed class ConfigException : ArgumentException
{
    /// <summary>Makes an exception with the default message.</summary>
    public ConfigException() { }

    /// <summary>Makes an exception with a message.</summary>
    public ConfigException(string? message) : base(message) { }

    /// <summary>Makes an exception with a message and a cause.</summary>
    public ConfigException(string? message, Exception? innerException) : base(message, innerException) { }

    internal static ConfigException Null(string what) => new($"{what} must not be null");
}
