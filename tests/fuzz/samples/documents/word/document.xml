<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">
<w:body>
<w:p><w:pPr><w:tabs><w:tab w:val="left" w:pos="720"/></w:tabs></w:pPr><w:r><w:t>Adoption</w:t></w:r></w:p>
<w:p><w:r><w:t xml:space="preserve">A fee is refunded </w:t><w:tab/><w:t>at the café &amp; &#8364;</w:t><w:br/></w:r></w:p>
<w:tbl><w:tr><w:tc><w:p><w:r><w:t><![CDATA[Dog]]></w:t></w:r></w:p></w:tc></w:tr></w:tbl>
<mc:AlternateContent>
<mc:Choice Requires="wps"><w:p><w:r><w:t>In a box</w:t></w:r></w:p></mc:Choice>
<mc:Fallback><w:p><w:r><w:t>In a box</w:t></w:r></w:p></mc:Fallback>
</mc:AlternateContent>
</w:body>
</w:document>
