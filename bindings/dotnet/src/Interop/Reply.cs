using System.Text;

namespace Sluicegate.Interop;

/// <summary>An async call's answer, in managed memory, so that one that nobody awaits leaks nothing.</summary>
internal readonly struct Reply
{
    private readonly int _status;

    /// <summary>Frees the text or the error.</summary>
    public unsafe Reply(int status, NativeReply* reply, nint error)
    {
        nint text = status == Native.Ok ? reply->Text : error;
        (_status, Decision, Sleep, Number) = (status, *reply->Decision, reply->Sleep, reply->Number);
        Grant = new Grant(*reply->Grant);
        Admission = new Admission(*reply->Admission);
        Text = text == 0 ? null : NativeText.TakeBytes(text);
    }

    public NativeDecision Decision { get; }

    public Grant Grant { get; }

    public Admission Admission { get; }

    public long Sleep { get; }

    public long Number { get; }

    /// <summary>JSON, a key, or a failure's message.</summary>
    public byte[]? Text { get; }

    public Reply Checked() => _status == Native.Ok ? this : throw Status.Error(_status, Encoding.UTF8.GetString(Text ?? []));
}
