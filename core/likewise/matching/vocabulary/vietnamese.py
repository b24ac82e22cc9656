"""Vietnamese."""

MARKERS = """là gì của và có không được tôi mình bạn làm để nào thế bao nhiêu cách những các một cho với thì ở
đâu khi vì tại phải cần muốn nên này trong bị từ hãy giúp mấy như về đã sẽ người ngày giải hướng"""

SHORTHAND = {
    "ko": "không",
    "k": "không",
    "kh": "không",
    "hk": "không",
    "đk": "đăng ký",
    "cty": "công ty",
    "nv": "nhân viên",
    "sp": "sản phẩm",
    "đt": "điện thoại",
    "z": "vậy",
    "hok": "không",
    "khg": "không",
    "dc": "được",
    "đc": "được",
    "nhiu": "nhiêu",
    "bnhiu": "bao nhiêu",
    "j": "gì",
    "ntn": "như thế nào",
    "vs": "với",
    "bit": "biết",
    "lm": "làm",
    "bn": "bao nhiêu",
    "tk": "tài khoản",
    "sđt": "số điện thoại",
    "ng": "người",
    "trc": "trước",
}

SMALL_WORDS = "tôi bạn | mình bạn | từ đến | của cho | và hoặc | bị được | ra vào"

NUMBERS = {
    "1": "một",
    "2": "hai",
    "3": "ba",
    "4": "bốn",
    "5": "lăm",
    "6": "sáu",
    "7": "bảy",
    "8": "tám",
    "9": "chín",
    "10": "mười, mươi",
    "100": "trăm",
    "1000": "nghìn, ngàn",
    "1000000": "triệu",
    "1000000000": "tỷ",
    "1/2": "nửa, rưỡi",
}

TERMS = {
    "article": "các, những, cái, chiếc, này, đó, của tôi, của mình",
    "role": "từ | đến, tới, sang, thành",
    "and": "và, hoặc, hay",
    "not": "không, chưa, chẳng, đừng, trừ, ngoại trừ",
    "ask": """tại sao, vì sao, nguyên nhân, lý do, do đâu | ở đâu, chỗ nào, nơi nào
        | khi nào, bao giờ, lúc nào, mấy giờ, lúc mấy giờ | ai | của ai
        | bao nhiêu, bao nhiêu tiền, hết bao nhiêu, hết bao nhiêu tiền, mấy
        | bao lâu, mất bao lâu, bao nhiêu thời gian | làm sao, làm thế nào, thế nào, như thế nào, cách,
        bằng cách nào, cách nào, ra sao, hướng dẫn, làm cách nào, các bước, làm gì, quy trình, thao tác,
        thủ tục, phương pháp, làm như thế nào, cách làm""",
    "modal": "có thể, được, được phép | phải, cần, nên, bắt buộc",
    "form": """bảng | gạch đầu dòng | đoạn văn | câu | dòng | thơ | sơ đồ | ví dụ | ngắn gọn, vắn tắt
        | chi tiết | đơn giản, dễ hiểu | tiếng anh | tiếng việt | tiếng pháp | tiếng đức | tiếng nhật
        | tiếng trung | tiếng hàn""",
    "glue": """là, gì, của, có, tôi, mình, bạn, để, nào, thì, ở, tại, trong, trên, vào, cho, với, khi, nếu,
        muốn, hãy, giúp, cho tôi biết, cho biết, biết, về, bị, mà, vậy, ạ, nhỉ, giải thích, khái niệm,
        nghĩa là, xử lý, khiến, liệu, vui lòng, bằng, kéo dài, thời gian, việc, sự, mức, số lượng, thường,
        thông thường, thực hiện, tiến hành, em, chúng tôi, hỏi, chỉ tôi, chỉ giúp, nói cho tôi, giới thiệu,
        định nghĩa, ý nghĩa, có nghĩa, nghĩa, cụ thể, bên bạn, do, ấy, nhé, giúp tôi, giúp mình, quá trình""",
    "aspect": "đã | sẽ | lại | vẫn",
    "recipient": "cho tôi, cho mình",
    "switch": "bật, kích hoạt | tắt, vô hiệu hóa",
    "amount": "tăng, nâng | giảm, hạ",
    "extreme": "lớn nhất | nhỏ nhất, bé nhất | cao nhất | thấp nhất | tối đa | tối thiểu",
    "sequence": "trước | sau",
    "access": "mở | đóng | khóa | mở khóa",
    "membership": "thêm | xóa, loại bỏ, gỡ | tạo | đổi, thay đổi",
    "session": "đăng nhập | đăng xuất | đăng ký | hủy",
    "trade": "mua | bán | thuê | cho thuê | vay, mượn | cho vay, cho mượn",
    "operation": "cộng | nhân với | chia cho | âm",
    "period": "giây | phút | giờ | ngày | tuần | tháng | năm",
    "same": """kiểm tra, xem, tra cứu | dùng, sử dụng | cài, cài đặt | thanh toán, trả tiền, đóng tiền,
        nộp tiền | trực tuyến, online | tệp, file | khôi phục, lấy lại | nghỉ việc, thôi việc
        | mỗi, hằng, hàng năm | phí, chi phí, lệ phí | gồm, bao gồm | mất, đánh mất, làm mất, thất lạc
        | liên hệ, liên lạc | giao hàng, vận chuyển, ship | giá, giá cả, giá tiền | giấy tờ, hồ sơ
        | khác nhau, khác biệt, khác | sửa, khắc phục, sửa chữa | ứng dụng, app | lỗi, sự cố
        | máy tính xách tay, laptop | email, thư điện tử | tải, tải về, tải xuống, download | đặt lại, reset
        | thiết lập, cấu hình | chính sách, quy định | hoàn tiền, hoàn lại tiền | công dụng, tác dụng
        | quốc gia, đất nước | nhân viên, người lao động | bảo quản, cất giữ | tất cả, toàn bộ, mọi
        | tác dụng phụ, phản ứng phụ | triệu chứng, dấu hiệu | mang, đem | phát minh, sáng chế
        | đặt lịch, hẹn lịch, đặt hẹn | tìm, tìm kiếm | giảm giá, ưu đãi, khuyến mãi | mật khẩu, password
        | tin nhắn, sms | trang web, website | ảnh, hình ảnh | trẻ em, trẻ nhỏ, trẻ con | chọn, lựa chọn
        | kết thúc, chấm dứt | tính, tính toán | gợi ý, đề xuất | hoạt động, vận hành | cập nhật, update
        | sao chép, copy | phòng ngừa, phòng tránh | ô tô, xe hơi""",
}
