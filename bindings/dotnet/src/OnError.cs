namespace Sluicegate;

/// <summary>What a call does when the store fails. Every such decision is <see cref="Decision.Degraded"/>.</summary>
public enum OnError
{
    /// <summary>Decide by the same rules on what this machine last knew, and tell the store when it is back.</summary>
    Local,

    /// <summary>Allow the call.</summary>
    Allow,

    /// <summary>Refuse it, with <see cref="Reason.StoreError"/>.</summary>
    Deny,

    /// <summary>Throw a <see cref="StoreException"/>.</summary>
    Raise,
}
