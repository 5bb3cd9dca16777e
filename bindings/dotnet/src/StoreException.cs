namespace Sluicegate;

/// <summary>The store failed, and no <see cref="OnError">failure policy</see> answered in its place.</summary>
public sealed class StoreException : Exception
{
    /// <summary>Makes an exception with the default message.</summary>
    public StoreException() { }

    /// <summary>Makes an exception with a message.</summary>
    public StoreException(string? message) : base(message) { }

    /// <summary>Makes an exception with a message and a cause.</summary>
    public StoreException(string? message, Exception? innerException) : base(message, innerException) { }
}
