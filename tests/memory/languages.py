"""Model-written tasks in ten languages. Each kind has a wording, a rewording and two values."""

from ai_sdk import AgentBuilder, CancelToken, Tool
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import run

KINDS = ("weather", "order", "email", "author", "meeting")
TASKS = {
    "Chinese": [
        ("{}明天的天气怎么样?", "帮我查一下{}明天的天气预报", "北京", "乌鲁木齐"),
        ("请帮我查一下订单{}发货了没有", "我的订单{}现在到哪里了?", "A1042", "B77"),
        ("请帮我给{}发一封邮件", "写封电子邮件给{}", "张伟", "李小龙"),
        ("{}这本书是谁写的?", "{}的作者是谁?", "红楼梦", "三体"),
        ("请帮我取消和{}的会议", "把我跟{}约的会取消掉", "王芳", "陈经理"),
    ],
    "Japanese": [
        ("{}の明日の天気を教えてください", "明日の{}の天気予報は?", "東京", "ニューヨーク"),
        ("注文{}の配送状況を教えてください", "注文番号{}はもう発送されましたか", "A1042", "B77"),
        ("{}さんにメールを送ってください", "{}さん宛てにメールを書いて", "田中", "佐々木"),
        ("{}を書いたのは誰ですか", "{}の著者を教えてください", "雪国", "人間失格"),
        ("{}さんとの会議をキャンセルしてください", "{}さんとの会議を中止にして", "鈴木", "山本"),
    ],
    "Korean": [
        ("내일 {}의 날씨를 알려 주세요", "{} 내일 날씨 어때요?", "서울", "부산"),
        ("주문 {}의 배송 상태를 알려 주세요", "제 주문 {} 발송됐나요?", "A1042", "B77"),
        ("{}에게 이메일을 보내 주세요", "{}한테 메일 좀 써 줘", "김민수", "박지영"),
        ("{} 책은 누가 썼나요?", "{}의 저자를 알려 주세요", "토지", "채식주의자"),
        ("{} 님과의 회의를 취소해 주세요", "{} 님과 잡은 미팅 취소해 줘", "이수진", "최현우"),
    ],
    "Thai": [
        ("พรุ่งนี้อากาศที่{}เป็นอย่างไร", "ขอพยากรณ์อากาศของ{}วันพรุ่งนี้", "กรุงเทพ", "เชียงใหม่"),
        ("ช่วยตรวจสอบสถานะคำสั่งซื้อ {}", "คำสั่งซื้อ {} จัดส่งแล้วหรือยัง", "A1042", "B77"),
        ("ช่วยส่งอีเมลถึง{}", "เขียนอีเมลหา{}ให้หน่อย", "สมชาย", "มาลี"),
        ("ใครเป็นคนเขียนหนังสือ{}", "ผู้แต่งเรื่อง{}คือใคร", "สี่แผ่นดิน", "คู่กรรม"),
        ("ช่วยยกเลิกการประชุมกับ{}", "ยกเลิกนัดประชุมของฉันกับ{}ด้วย", "วิชัย", "สุดา"),
    ],
    "Hindi": [
        ("कल {} में मौसम कैसा रहेगा?", "{} का कल का मौसम बताइए", "दिल्ली", "मुंबई"),
        ("ऑर्डर {} की स्थिति बताइए", "क्या मेरा ऑर्डर {} भेज दिया गया है?", "A1042", "B77"),
        ("{} को एक ईमेल भेजिए", "{} के लिए ईमेल लिखो", "राहुल", "प्रिया"),
        ("{} किताब किसने लिखी है?", "{} के लेखक कौन हैं?", "गोदान", "मधुशाला"),
        ("{} के साथ बैठक रद्द कीजिए", "{} वाली मीटिंग रद्द कर दो", "अमित", "सुनीता"),
    ],
    "Arabic": [
        ("كيف سيكون الطقس في {} غدا؟", "أعطني توقعات الطقس ليوم غد في {}", "القاهرة", "دبي"),
        ("ما هي حالة الطلب {}؟", "هل تم شحن طلبي رقم {}؟", "A1042", "B77"),
        ("أرسل بريدا إلكترونيا إلى {}", "اكتب رسالة إلكترونية إلى {}", "أحمد", "فاطمة"),
        ("من كتب رواية {}؟", "من هو مؤلف كتاب {}؟", "الأيام", "عزازيل"),
        ("ألغ الاجتماع مع {}", "أريد إلغاء اجتماعي مع {}", "خالد", "ليلى"),
    ],
    "Russian": [
        ("Какая завтра погода в {}?", "Дай прогноз погоды на завтра в {}", "Москве", "Казани"),
        ("Проверь статус заказа {}", "Мой заказ {} уже отправлен?", "A1042", "B77"),
        ("Отправь письмо {}", "Напиши электронное письмо {}", "Ивану", "Ольге"),
        ("Кто написал книгу {}?", "Кто автор романа {}?", "Обломов", "Идиот"),
        ("Отмени встречу с {}", "Нужно отменить совещание с {}", "Петром", "Анной"),
    ],
    "German": [
        ("Wie ist morgen das Wetter in {}?", "Gib mir die Wettervorhersage für {}", "Ulm", "Kiel"),
        ("Wie ist der Status der Bestellung {}?", "Ist meine Bestellung {} versandt?", "A1", "B7"),
        ("Schicke eine E-Mail an {}", "Bitte schreib {} eine Mail", "Jonas", "Frau Weber"),
        ("Wer hat das Buch {} geschrieben?", "Wer ist der Autor von {}?", "Momo", "Faust"),
        ("Sage das Treffen mit {} ab", "Bitte storniere meinen Termin mit {}", "Lena", "Paul"),
    ],
    "Spanish": [
        ("¿Qué tiempo hará mañana en {}?", "Dame el pronóstico de mañana para {}", "Lima", "Vigo"),
        ("¿Cuál es el estado del pedido {}?", "¿Ya se envió mi pedido {}?", "A1042", "B77"),
        ("Envía un correo a {}", "Escribe un email para {}", "Marta", "Luis Pardo"),
        ("¿Quién escribió el libro {}?", "¿Cuál es el autor de {}?", "Rayuela", "Niebla"),
        ("Cancela la reunión con {}", "Anula mi cita con {}", "Pedro", "Elena"),
    ],
    "Turkish": [
        ("Yarın {} için hava nasıl olacak?", "Bana {} hava tahminini ver", "Ankara", "Bursa"),
        ("{} numaralı siparişin durumu nedir?", "Siparişim {} kargoya verildi mi?", "A1042", "B77"),
        ("Lütfen {} için bir e-posta gönder", "Bir mail yaz, alıcı {} olsun", "Ayşe", "Mehmet"),
        ("Acaba {} kitabını kim yazdı?", "Bana {} romanının yazarını söyle", "Kar", "Huzur"),
        ("Lütfen {} ile toplantıyı iptal et", "Yarınki {} görüşmemi iptal edelim", "Ali", "Elif"),
    ],
}  # fmt: skip


def taught(language):
    """A run of each kind, about the first value."""
    for kind, (wording, _, value, _) in zip(KINDS, TASKS[language], strict=True):
        yield run(kind, wording.format(value), (kind, {"about": value}, "ok"), scope=language)


def asked(language):
    """For each kind, its wording and its rewording, about the second value."""
    for kind, (wording, rewording, _, value) in zip(KINDS, TASKS[language], strict=True):
        yield kind, wording.format(value), rewording.format(value)


def example_for(memory, task, scope):
    """The kind of the example that an agent is shown, if any. The run leaves no episode."""

    def look_up(about: str) -> str:
        return "ok"

    def stop_after_recall(event):
        if event.type == "recalled":
            token.cancel()

    token = CancelToken()
    tools = [Tool(kind, f"The {kind} tool.", look_up, side_effect=False) for kind in KINDS]
    builder = AgentBuilder("a").with_model(ScriptedModel("ok")).with_memory_manager(memory)
    execution = (
        builder.with_tools(*tools)
        .build()
        .execute(task, scope=scope, cancel=token, on_event=stop_after_recall)
    )
    return next((shown.id for shown in execution.recalled if shown.used_as == "example"), None)
