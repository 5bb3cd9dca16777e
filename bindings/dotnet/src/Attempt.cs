using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>Work that counts only if it fails, such as a login. It is counted from its start, and refunded if it succeeds.</summary>
/// <remarks>
/// Hold it with <c>using</c> or <c>await using</c>: it has failed if it is disposed or collected before <see cref="Succeed"/>.
/// Only the first end does anything, and a store's failure is no error then. It is safe to share between threads, and outlives its limiters.
/// </remarks>
public sealed class Attempt : IDisposable, IAsyncDisposable
{
    // Null once it has ended, and if nothing was counted.
    private PermitHandle? _permit;

    internal Attempt(Decision decision, PermitHandle? permit) => (Decision, _permit) = (decision, permit);

    /// <summary>Whether the work may go ahead. If not, nothing was counted, and ending the attempt does nothing.</summary>
    public bool Allowed => Decision.Allowed;

    /// <summary>Why, and what is left.</summary>
    public Decision Decision { get; }

    /// <summary>Gives the cost back.</summary>
    public void Succeed() => End(Native.Succeeded);

    /// <inheritdoc cref="Succeed"/>
    /// <remarks>It takes no token, since a success that was cancelled would count as a failure.</remarks>
    public ValueTask SucceedAsync() => EndAsync(Native.Succeeded);

    /// <summary>Keeps the cost. If that has used up a rule with <c>block=</c>, the block starts.</summary>
    public void Fail() => End(Native.Failed);

    /// <inheritdoc cref="Fail"/>
    public ValueTask FailAsync() => EndAsync(Native.Failed);

    /// <summary>Fails the attempt, unless it has ended.</summary>
    public void Dispose() => Fail();

    /// <inheritdoc cref="Dispose"/>
    public ValueTask DisposeAsync() => FailAsync();

    /// <summary>The <see cref="Decision"/>.</summary>
    public override string ToString() => $"Attempt {{ Decision = {Decision} }}";

    private void End(int outcome)
    {
        using PermitHandle? permit = Interlocked.Exchange(ref _permit, null);
        permit?.Settle(outcome);
    }

    private async ValueTask EndAsync(int outcome)
    {
        using PermitHandle? permit = Interlocked.Exchange(ref _permit, null);
        if (permit is not null)
        {
            await permit.SettleAsync(outcome).ConfigureAwait(false);
        }
    }
}
